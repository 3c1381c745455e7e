"""Pictures and figures of the search space."""

from sratlas.maps import figures
from sratlas.maps.page import write_page
from sratlas.maps.space import Map

__all__ = ["Map", "figures", "write_page"]
