from ratescape_explorer.pages.recovery.view import RecoveryView

__all__ = ["RecoveryView"]
