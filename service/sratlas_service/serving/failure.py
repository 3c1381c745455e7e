"""Describing an unexpected error without its text, which may quote what a caller sent."""

import traceback


class Failure(Exception):
    """The type of an unexpected error, and where it was raised. It is safe to log."""

    @staticmethod
    def of(error: BaseException) -> Failure:
        if isinstance(error, Failure):
            return error
        frames = "".join(traceback.format_tb(error.__traceback__))
        return Failure(f"{type(error).__name__}\n{frames.rstrip()}")
