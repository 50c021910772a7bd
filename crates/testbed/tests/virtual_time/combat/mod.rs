//! Fights and journeys that span regions.
