from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from sentinel.operations import validators
from sentinel.operations.models import Limits, RateSchedule


class LimitsForm(forms.ModelForm):  # type: ignore[type-arg]
    # The API key of `Limits.max_concurrent_crawls`.
    most_at_once = forms.IntegerField(
        label="Maximum concurrent crawls",
        min_value=1,
        max_value=1000,
        help_text="Across all workers. Further crawls are queued.",
    )
    delete_older = forms.BooleanField(label="Delete those crawls", required=False)

    class Meta:
        model = Limits
        fields = [
            *("most_at_once", "download_cap", "keep_days"),
            *("user_rate", "user_concurrency", "user_urls", "user_crawls"),
        ]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["most_at_once"] = self.instance.max_concurrent_crawls

    def save(self, commit: bool = True) -> Limits:
        self.instance.max_concurrent_crawls = self.cleaned_data["most_at_once"]
        limits: Limits = super().save(commit)
        return limits

    def full_clean(self) -> None:
        super().full_clean()
        if self.is_valid() and "keep_days" in self.changed_data and not self.cleaned_data["delete_older"]:
            try:
                validators.validate_retention(self.cleaned_data["keep_days"])
            except ValidationError as error:
                self.add_error(None, error)


class RateScheduleForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = RateSchedule
        fields = ["days", "start", "end", "rate", "download_cap"]
        widgets = {name: forms.TimeInput({"type": "time"}) for name in ("start", "end")}

    def clean(self) -> None:
        if not self.errors:
            validators.validate_schedule_limits(self.cleaned_data)


class RateOverrideForm(forms.Form):
    rate = forms.CharField(required=False)

    def clean_rate(self) -> float | None:
        return validators.parse_rate_override(self.cleaned_data["rate"])


class BlockForm(forms.Form):
    hosts = forms.CharField(
        widget=forms.Textarea({"rows": 3, "placeholder": "example.com"}),
        help_text="Host names or IP addresses, one per line. Each covers its subdomains and every port.",
    )
    note = forms.CharField(label="Reason (optional)", required=False, max_length=200)

    def clean_hosts(self) -> list[str]:
        return validators.parse_hosts(self.cleaned_data["hosts"])
