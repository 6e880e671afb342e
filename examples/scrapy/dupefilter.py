"""A duplicate filter for Scrapy that any number of spiders share through a bloomgate server."""

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from scrapy.dupefilters import RFPDupeFilter


class SharedDupeFilter(RFPDupeFilter):
    @classmethod
    def from_crawler(cls, crawler):
        self = super().from_crawler(crawler)
        settings = crawler.settings
        self.name = settings.get("BLOOMGATE_FILTER", "requests")
        self.rate = settings.getfloat("BLOOMGATE_RATE", 1e-9)
        self.capacity = settings.getint("BLOOMGATE_CAPACITY", 1_000_000)
        self.reserved = False
        # An add that is sent again after its reply was lost would say "seen" of its own request.
        self.bloom = redis.Redis.from_url(
            settings.get("BLOOMGATE_URL", "redis://127.0.0.1:6480"),
            socket_timeout=settings.getfloat("BLOOMGATE_TIMEOUT", 5),
            retry=Retry(NoBackoff(), 0),
        ).bf()
        return self

    def reserve(self):
        try:
            self.bloom.reserve(self.name, self.rate, self.capacity)
        except redis.ResponseError as error:
            if "item exists" not in str(error):
                raise
        self.reserved = True

    def request_seen(self, request):
        try:
            if not self.reserved:
                self.reserve()
            # Of the spiders that add one request, exactly one is told that it is new.
            # BF.ADD would make a dropped filter again at 1%, and so skip that share of the pages.
            [new] = self.bloom.insert(self.name, [self.fingerprinter.fingerprint(request)], noCreate=True)
            return not new
        except redis.RedisError as error:
            self.logger.warning("bloomgate gave no answer, so this spider goes by its own memory: %s", error)
            self.reserved = False
            return super().request_seen(request)
