"""What happens when a host calls Gaia: the thin client, host adapters and host-neutral handling."""
