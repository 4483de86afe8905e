"""Shows autograd's work: explanations, source, traces, pictures and memory."""

from glassgrad._namespace import publish as _publish
from glassgrad.debug._doctor import Doctor, Finding, doctor
from glassgrad.debug._draw import Picture, draw
from glassgrad.debug._explain import explain
from glassgrad.debug._memory import MemoryReport, memory
from glassgrad.debug._report import Report
from glassgrad.debug._source import source
from glassgrad.debug._trace import Event, Trace, trace
from glassgrad.debug._trace import Total as Total  # Pickles name it here.

__all__ = [
    "Doctor",
    "Event",
    "Finding",
    "MemoryReport",
    "Picture",
    "Report",
    "Trace",
    "doctor",
    "draw",
    "explain",
    "memory",
    "source",
    "trace",
]


_publish(globals())
