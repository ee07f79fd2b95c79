"""The leaderboard: rows from stored runs, their statistics, and the formats that they are shown in."""
