"""The enrolled people: their file, enrolment, and search."""

from nirvis.gallery.enrolment import Enrolment
from nirvis.gallery.gallery import Gallery
from nirvis.gallery.store import Person, TemplateInfo

__all__ = ["Enrolment", "Gallery", "Person", "TemplateInfo"]
