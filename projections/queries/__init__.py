"""Questions put to the tables. These only read, and import no events, so that a report starts quickly."""
