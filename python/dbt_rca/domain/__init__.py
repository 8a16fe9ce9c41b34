"""The frozen records, protocols and wording that every layer shares."""
