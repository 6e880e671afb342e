package example;

import java.time.Duration;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.stereotype.Component;
import org.springframework.web.client.RestClient;

/** Asks a bloomgate server, which follows the table. */
@Component
class UserFilter {
  private static final Logger log = LoggerFactory.getLogger(UserFilter.class);

  record Answer(Boolean maybe) {}

  private final RestClient filter;

  UserFilter(@Value("${bloomgate.filter}") String url, @Value("${bloomgate.token}") String token,
      @Value("${bloomgate.timeout}") Duration timeout) {
    var requests = new JdkClientHttpRequestFactory();
    requests.setReadTimeout(timeout); // of the whole call, connecting included
    filter = RestClient.builder().baseUrl(url).requestFactory(requests)
        .defaultHeaders(headers -> headers.setBearerAuth(token)).build();
  }

  /** True only if the filter has said "no". Whatever else happens, the database decides. */
  boolean rulesOut(long id) {
    try {
      Answer answer = filter.post().uri("/check").body(Map.of("key", id)).retrieve().requiredBody(Answer.class);
      return Boolean.FALSE.equals(answer.maybe());
    } catch (RuntimeException e) {
      log.warn("the filter gave no answer: {}", e.toString());
      return false;
    }
  }
}
