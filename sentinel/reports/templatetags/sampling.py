from django import template

from sentinel.crawls.roles.sampling import get_resume_error

register = template.Library()
register.filter("resume_error", get_resume_error)
