"""From files, frames and graphs to tables of labels."""
