from urllib.parse import urlparse

import scrapy
from dupefilter import SharedDupeFilter
from scrapy.linkextractors import LinkExtractor


class SiteSpider(scrapy.Spider):
    """Lists the pages of one site. Start it with -a url=URL."""

    name = "site"
    custom_settings = {
        "DUPEFILTER_CLASS": SharedDupeFilter,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }

    def __init__(self, url, **kwargs):
        super().__init__(**kwargs)
        self.start_urls = [url]
        self.allowed_domains = [urlparse(url).hostname]

    def parse(self, response):
        yield {"url": response.url}
        if isinstance(response, scrapy.http.HtmlResponse):
            yield from response.follow_all(LinkExtractor().extract_links(response))
