"""Files written whole or not at all, SQLite databases, and CSV tables."""
