"""Who is at this machine."""

import os
import pwd
from functools import cache


@cache
def os_user() -> str:
    """From the system, never from a variable that an agent could set."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid-{os.getuid()}"
