import pytest
from django.contrib.auth.models import User


@pytest.fixture
def member(transactional_db):
    return User.objects.create_user("member")
