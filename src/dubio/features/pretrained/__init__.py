"""The pretrained models that embed texts and pictures: their files, their networks and their cache."""
