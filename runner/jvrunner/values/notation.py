"""How people write numbers: `1234.5`, `1,234.5`, `1.234,5`, `1 234,5`, `1e3`, `(5)`, `-$5`, `3,00 €`, `12%`."""

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import bytes_of
from jvrunner.values.arrays import matching
from jvrunner.values.forms import Forms, one_of_each_form

__all__ = ["find_decimal_comma"]

PLAIN_BYTES = b"0123456789-+.,eE"
_SPACE = r"[ \x{A0}\x{202F}\x{2009}]"
_SPACERS = rf"(?:{_SPACE}|['’])"
# Not any three capitals, which would make a number of "INV 12".
_CODES = (
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW MXN MYR NGN NOK "
    "NZD PHP PKR PLN RON RSD RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"
)
_CURRENCY = rf"[A-Z]{{0,2}}\$|\p{{Sc}}|{'|'.join(_CODES.split())}|kr\.?|Fr\.|zł|Kč|円|元"
_UNIT = rf"^(?P<start>[-+(]?)(?P<before>{_CURRENCY}){_SPACE}*|{_SPACE}*(?P<after>{_CURRENCY}|%)(?P<end>[-)]?)$"
_SIGNS = {"EUR": "€", "GBP": "£", "USD": "$", "US$": "$"}
_LONGEST_NUMBER = 64
_ZERO, _FOUR = pa.scalar(0, pa.int32()), pa.scalar(4, pa.int32())


def written_with(text: pa.Array, mark: str, *, strict: bool = False) -> pa.Array:
    """Which values are numbers if this is the decimal mark. `strict` takes only the plainest."""
    # Groups of two are India's.
    groups = r"(?:,\d{3})+|(?:,\d\d)+,\d{3}" if mark == "." else r"(?:\.\d{3})+"
    if not strict:
        groups += rf"|(?:{_SPACERS}\d{{3}})+"
    fraction = rf"\{mark}\d+" if strict else rf"\{mark}\d*"
    grouped = rf"[1-9]\d{{0,2}}(?:{groups})(?:{fraction})?"
    ungrouped = rf"(?:\d+(?:{fraction})?|\{mark}\d+)(?:[eE][+-]?\d+)?"
    return matching(text, rf"[+-]?(?:{grouped}|{ungrouped})")


def has_lone(text: pa.Array, mark: str) -> pa.Array:
    """Which values have one mark, that could as well group thousands as begin a fraction."""
    return matching(text, rf"[+-]?[1-9]\d{{0,2}}\{mark}\d{{3}}")


def may_have_lone(text: pa.Array, mark: str) -> pa.Array:
    """Which values have the mark as their fourth byte from the end, and some shorter ones. `text` must have bytes."""
    _, offsets, data = text.buffers()
    ends = pa.Array.from_buffers(pa.int32(), len(text), [None, offsets], offset=text.offset + 1)
    positions = pc.max_element_wise(pc.subtract(ends, _FOUR), _ZERO)
    fourths = pa.Array.from_buffers(pa.uint8(), len(data), [None, data]).take(positions)
    return pc.equal(fourths, pa.scalar(ord(mark), pa.uint8()))


def as_plain(text: pa.Array, has_decimal_comma: pa.Array) -> pa.Array:
    """Numbers without their groups or a plus, and with a decimal point."""
    plain = pc.replace_substring(text, ",", "")
    if has_decimal_comma.true_count:
        with_point = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
        plain = pc.if_else(has_decimal_comma, with_point, plain)
    if bytes_of(plain).translate(None, PLAIN_BYTES):
        plain = pc.replace_substring_regex(plain, _SPACERS, "")
    return pc.ascii_ltrim(plain, "+")


def in_ascii(text: pa.Array) -> pa.Array:
    """With ASCII for wide digits and the true minus."""
    if not (data := bytes_of(text)).isascii():
        for odd, plain in zip("−－．，０１２３４５６７８９", "--.,0123456789", strict=True):
            text = pc.replace_substring(text, odd, plain) if odd.encode() in data else text
    return text


def split_units(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each value without its currency or percent sign, and that sign or null."""
    if not bytes_of(text).translate(None, PLAIN_BYTES):
        return text, pa.nulls(len(text), pa.string())
    _, before, after, _ = pc.extract_regex(text, _UNIT).flatten()
    units = pc.binary_join_element_wise(before, after, "")
    if units.null_count == len(units):
        return text, units
    signs = pa.array(_SIGNS.values()).take(pc.index_in(units, pa.array(_SIGNS.keys())))
    return pc.replace_substring_regex(text, _UNIT, r"\1\4", max_replacements=1), pc.coalesce(signs, units)


def with_minus_first(text: pa.Array) -> pa.Array:
    """-5 for `(5)` and `5-`."""
    if b"(" not in bytes_of(text) and not pc.ends_with(text, "-").true_count:
        return text
    digits = rf"(?:[\d.,]|{_SPACERS})+"
    return pc.replace_substring_regex(text, rf"^(?:\(({digits})\)|({digits})-)$", r"-\1\2")


def like_examples(forms: Forms, plain_examples: pa.Array, mark: str) -> pa.Array | None:
    """All values spelled as the examples now are, if it takes no more than to drop and swap characters."""
    if plain_examples.equals(forms.examples):
        return forms.text
    kept = f"0123456789-({mark}".encode()
    if b"e" in bytes_of(plain_examples.drop_null()).lower():
        kept += b"eE+"
    swaps = bytes.maketrans(f"{mark}(".encode(), b".-")
    return forms.respelled(plain_examples, swaps, dropped=bytes(range(256)).translate(None, kept))


def find_decimal_comma(batch: pa.RecordBatch) -> str | None:
    """A cell of any column that is a number only if the comma is the decimal mark."""
    for cells in batch.columns:
        if cells.type != pa.string() or not _has_marks(cells):
            continue
        short = cells.filter(pc.less(pc.binary_length(cells), _LONGEST_NUMBER))
        if _may_show_comma(short):
            examples = one_of_each_form(short)
            text, _ = split_units(in_ascii(pc.utf8_trim_whitespace(examples)))
            text = with_minus_first(text)
            is_proof = pc.and_not(written_with(text, ","), written_with(text, "."))
            proofs = examples.filter(pc.and_not(is_proof, pc.ends_with(text, ",")))
            if len(proofs):
                return str(proofs[0].as_py())
    return None


def _has_marks(cells: pa.Array) -> bool:
    data = bytes_of(cells)
    return b"," in data or b"." in data


def _may_show_comma(cells: pa.Array) -> bool:
    form = bytes_of(cells).translate(bytes.maketrans(b"023456789", b"111111111"))
    if b"," in form and b",1" in form:  # One byte is far quicker to look for than two.
        return True
    # The cells' bytes run together, so that 10.5, 11.5 and 12.5 look like one number with groups.
    # A search from the front is slow for a text that ends in a common byte.
    return form.rfind(b".111.111") >= 0 and bool(pc.max(pc.count_substring(cells, ".")).as_py() > 1)
