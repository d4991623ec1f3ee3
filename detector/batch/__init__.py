"""The work behind `pedhog detect`: inputs become jobs, and jobs become records and pictures."""
