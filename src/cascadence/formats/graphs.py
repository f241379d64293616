"""Trees as GraphML and GEXF, in the forms that Gephi opens."""

from typing import IO

import polars as pl

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_ENTITIES |= {sign: f"&#{ord(sign)};" for sign in "\t\n\r"}
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_ON_EDGES = ("probability", "basis", "kind", "draw")
# Gephi has columns of its own under these names, and refuses or misreads others so called.
_RESERVED = ("type", "label", "weight", "source", "target", "timeset", "size", "color", "x", "y")
_OWN = ("_node", "_above", "_label")


def _xml(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(_NOT_IN_XML, "\ufffd").str.replace_many(_ENTITIES)


def _type(kind: pl.DataType) -> str:
    if kind.is_numeric():
        return "long" if kind.is_integer() else "double"
    return "boolean" if kind == pl.Boolean else "string"


def _nodes_and_edges(table: pl.LazyFrame) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    names = table.collect_schema().names()
    own, above = pl.col("id").cast(pl.String), pl.col("parent").cast(pl.String)
    if "root" in names:
        if "basis" not in names:
            basis = pl.when(above.is_null()).then(pl.lit("fallback")).otherwise(pl.lit("recorded"))
            table = table.with_columns(basis=basis)
        above = pl.coalesce(above, pl.col("root").cast(pl.String))
    # Each drawn tree needs nodes of its own.
    suffix = "#" + pl.col("draw").cast(pl.String) if "draw" in names else pl.lit("")
    shown = [pl.col(name).cast(pl.String) for name in ("name", "user", "id") if name in names]
    table = table.with_columns(_node=own + suffix, _above=above + suffix, _label=pl.coalesce(shown))
    on_edges = [name for name in _ON_EDGES if name in table.collect_schema()]
    edges = table.filter(pl.col("_above") != pl.col("_node")).select("_node", "_above", *on_edges)
    nodes = table.drop("id", "parent", "_above", "probability", "basis", strict=False)
    unlisted = (
        edges.select(_node="_above")
        .unique(maintain_order=True)
        .join(nodes.select("_node"), on="_node", how="anti", maintain_order="left")
        .with_columns(_label="_node")
    )
    return pl.concat([nodes, unlisted], how="diagonal"), edges


def _attributes(table: pl.LazyFrame, prefix: str) -> list[tuple[str, str, str, pl.Expr]]:
    """The key, title, type and values of each."""
    schema = table.collect_schema()
    names = [name for name in schema if name not in _OWN]
    titles = pl.Series(
        [name + "_" * (name.lower() in _RESERVED) for name in names], dtype=pl.String
    )
    escaped = pl.select(_xml(pl.lit(titles))).to_series()
    return [
        (f"{prefix}{at}", title, _type(schema[name]), _xml(pl.selectors.by_name(name).cast(str)))
        for at, (name, title) in enumerate(zip(names, escaped, strict=True))
    ]


def _write_rows(file: IO[bytes], table: pl.LazyFrame, *parts: pl.Expr) -> None:
    lines = table.with_row_index("_row").select(pl.concat_str(*parts, ignore_nulls=True))
    for batch in lines.collect_batches():
        batch.write_csv(file, include_header=False, quote_style="never")


def write_graphml(table: pl.LazyFrame, file: IO[bytes]) -> None:
    nodes, edges = _nodes_and_edges(table)
    attributes = {"node": _attributes(nodes, "n"), "edge": _attributes(edges, "e")}
    attributes["node"].insert(0, ("label", "label", "string", _xml(pl.col("_label"))))
    keys = "".join(
        f'<key id="{key}" for="{owner}" attr.name="{title}" attr.type="{kind}"/>\n'
        for owner, listed in attributes.items()
        for key, title, kind, _ in listed
    )
    file.write(
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        f'{keys}<graph edgedefault="directed">\n'.encode()
    )
    node, above = _xml(pl.col("_node")), _xml(pl.col("_above"))
    for owner, rows, opening in (
        ("node", nodes, pl.format('<node id="{}">', node)),
        ("edge", edges, pl.format('<edge source="{}" target="{}">', above, node)),
    ):
        data = [f'<data key="{key}">' + value + "</data>" for key, _, _, value in attributes[owner]]
        _write_rows(file, rows, opening, *data, pl.lit(f"</{owner}>"))
    file.write(b"</graph>\n</graphml>\n")


def write_gexf(table: pl.LazyFrame, file: IO[bytes]) -> None:
    nodes, edges = _nodes_and_edges(table)
    attributes = {"node": _attributes(nodes, "n"), "edge": _attributes(edges, "e")}
    file.write(
        b'<?xml version="1.0" encoding="UTF-8"?>\n'
        b'<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
        b'<graph defaultedgetype="directed" mode="static">\n'
    )
    for owner, listed in attributes.items():
        declared = "".join(
            f'<attribute id="{key}" title="{title}" type="{kind}"/>\n'
            for key, title, kind, _ in listed
        )
        file.write(f'<attributes class="{owner}">\n{declared}</attributes>\n'.encode())
    node, above, label = (_xml(pl.col(name)) for name in _OWN)
    for owner, rows, opening in (
        ("node", nodes, pl.format('<node id="{}" label="{}">', node, label)),
        ("edge", edges, pl.format('<edge id="{}" source="{}" target="{}">', "_row", above, node)),
    ):
        values = [
            f'<attvalue for="{key}" value="' + value + '"/>'
            for key, _, _, value in attributes[owner]
        ]
        file.write(f"<{owner}s>\n".encode())
        closing = pl.lit(f"</attvalues></{owner}>")
        _write_rows(file, rows, opening + "<attvalues>", *values, closing)
        file.write(f"</{owner}s>\n".encode())
    file.write(b"</graph>\n</gexf>\n")
