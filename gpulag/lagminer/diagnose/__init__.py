"""Why a search found nothing, and which settings find something."""
