"""How a hierarchy's numbers read. A scale holds no rows, so it is saved with the results."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from hohkit._base.words import counted


class Scale(ABC):
    """Its methods take a row of the table of nodes, as a dict."""

    #: What a row of the evidence is, and what the response holds.
    noun: ClassVar[str]
    outcomes: ClassVar[str]

    @property
    @abstractmethod
    def quantity(self) -> str:
        """What branches are compared by, as the subject of a sentence."""

    @property
    @abstractmethod
    def columns(self) -> tuple[str, str, str]:
        """The nodes' columns for that quantity and for the ends of its interval."""

    @property
    @abstractmethod
    def predicted(self) -> list[str]:
        """The nodes' columns that say what to expect of a new row."""

    @property
    @abstractmethod
    def axis_label(self) -> str: ...

    @property
    @abstractmethod
    def key(self) -> str:
        """How to read the outline."""

    @abstractmethod
    def overall_text(self, root: Any) -> str:
        """What follows "200 tests from 90 articles: " in a headline."""

    @abstractmethod
    def estimate_text(self, row: Any) -> str: ...

    @abstractmethod
    def outline_lines(self, row: Any) -> list[str]: ...

    @abstractmethod
    def difference_text(self, difference: float, low: float, high: float) -> str: ...

    def size_text(self, row: Any) -> str:
        articles = f" in {counted(row['articles'], 'article')}" if "articles" in row else ""
        return counted(row["n"], self.noun) + articles
