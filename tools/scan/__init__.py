"""Finding repositories, and what each is made of, from their files alone."""
