"""Text in any encoding is read rightly, or refused with the option that settles it."""

import pytest

from dubio import read_table
from dubio._errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:The text is read as")


@pytest.fixture
def file(tmp_path):
    def write(words, encoding):
        rows = "".join(f"{word},{k}.5\n" for k in range(12) for word in words.split())
        (tmp_path / "t.csv").write_bytes(f"label,x\n{rows}".encode(encoding))
        return tmp_path / "t.csv"

    return write


def classes(path, **options):
    return " ".join(read_table(path, **options)["label"].unique(maintain_order=True))


@pytest.mark.parametrize("words", ["Açaí Maçã Ipê", "Œil", "µ±° g/cm³", "Ñandú", "Köln Gießen", "it’s 5€"])
def test_western_text_needs_no_option(file, words):
    assert classes(file(words, "cp1252")) == words


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("dąb świerk", "cp1250"),
        ("mały", "cp1250"),
        ("Plzeň", "cp1250"),
        ("дуб вяз", "cp1251"),
        ("норма опухоль", "koi8-r"),
        ("δρυς οξιά", "cp1253"),
        ("meşe karaağaç", "cp1254"),
        ("buğday şeker", "cp1254"),
        ("đumbir", "cp1250"),
        ("橡树 榆树", "gbk"),
        ("橡樹 榆樹", "big5"),
        ("正常 ポリープ", "cp932"),
        ("참나무 물푸레", "cp949"),
        ("oak elm", "utf-16-le"),
    ],
)
def test_other_text_is_never_misread(file, words, encoding):
    assert classes(path := file(words, encoding), encoding=encoding) == words
    try:
        assert classes(path) == words
    except InputError as error:
        assert "--encoding" in str(error)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_stays_unicode_beside_files_that_need_the_option(file, encoding):
    assert classes(file("дуб µ", encoding), encoding="cp1251") == "дуб µ"


@pytest.mark.parametrize(("encoding", "message"), [("utf-8", "--encoding"), ("rune", "is no encoding")])
def test_a_wrong_option_is_refused(file, encoding, message):
    with pytest.raises(InputError, match=message):
        read_table(file("橡树", "gbk"), encoding=encoding)
