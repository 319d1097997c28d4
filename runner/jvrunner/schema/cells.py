"""The names of a sheet's columns."""


def column_letters(index: int) -> str:
    """0 is A, and 26 is AA."""
    rest, last = divmod(index, 26)
    return (column_letters(rest - 1) if rest else "") + chr(ord("A") + last)
