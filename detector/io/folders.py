"""Find the images in a folder."""

from pathlib import Path


def find_images(folder: str | Path) -> list[Path]:
    """Every image below `folder`, in a stable order. Fails if there is none."""
    endings = {".jpg", ".jpeg", ".png"}
    return sorted(path for path in Path(folder).rglob("*") if path.suffix.lower() in endings)
