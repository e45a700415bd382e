<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0"><channel>
  <title>{{ page.title }}</title><link>{{ origin }}{{ path }}</link><description>{{ page.about }}</description>
  {% for post in page.posts %}<item><title>{{ post.title }}</title><link>{{ origin }}{{ post.path }}</link></item>{% endfor %}
  {% if page.comment %}<item><description>{{ page.comment }}</description></item>{% endif %}
</channel></rss>
