"""SentencePiece's rules for one piece, as its documentation and behaviour define them."""

from fontTools.unicodedata import script


def is_valid(piece, scripts, digits, numbers=True, whitespace=True, runs=True, suffix=False):
    if len(piece) == 1:
        return True
    inner = piece[:-1] if suffix else piece[1:]
    if whitespace and "▁" in inner and not (runs and set(piece) == {"▁"}):
        return False
    if digits and any(c in "0123456789０１２３４５６７８９" for c in piece):
        return False
    parts = [piece] if numbers else piece.replace("１", "1").split("1")
    for part in parts if scripts else ():
        names = {"Hani" if c == "ー" else script(c) for c in part if c != "▁"} - {"Zinh"}
        if len({"Hani" if name in ("Hira", "Kana") else name for name in names}) > 1:
            return False
    return True
