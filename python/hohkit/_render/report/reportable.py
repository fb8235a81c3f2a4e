"""Gives a result its page and its notebook display."""

from hohkit._base.files import PathLike, write_text

from .document import Report


class Reportable:
    """Mixin for a result that implements `report`."""

    def report(self) -> Report:
        """The findings, figures and tables from which every display of this result is made."""
        raise NotImplementedError

    def to_html(self, path: PathLike | None = None) -> str | None:
        """Write a self-contained report that works offline.

        Parameters
        ----------
        path : str or path, optional
            The file to write.

        Returns
        -------
        str or None
            The page, if there is no `path`.
        """
        from .html import article, page

        report = self.report()
        html = page(report.title, article(report))
        if path is None:
            return html
        write_text(html, path)
        return None

    def _repr_html_(self) -> str:
        from .html import notebook_display

        return notebook_display(self.report())
