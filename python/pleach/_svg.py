"""The type of visualizations."""


class Svg(str):
    """The text of an SVG document, which a notebook renders."""

    def _repr_svg_(self) -> str:
        return str(self)
