"""The one error that commands report without a traceback."""


class LogitlabError(Exception):
    """Something the user can mend. The message names the file, the cause and the next step."""
