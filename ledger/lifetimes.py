"""How long consent lasts. Apart from the events, so that a query can know it without loading them."""

from gaia.tools.dates import HOUR, MINUTE

PENDING_MS = 24 * HOUR
GRANT_MS = 30 * MINUTE
SILENCE_MS = 30 * MINUTE
