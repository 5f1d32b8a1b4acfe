"""What a study writes: tables, its report, checklists and patient pages."""
