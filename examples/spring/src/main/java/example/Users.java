package example;

import java.util.Optional;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

@Repository
public class Users {
  public record User(long id, String name) {}

  private final JdbcClient database;

  Users(JdbcClient database) {
    this.database = database;
  }

  /** A miss is never cached, since it would hide a row that is inserted next. */
  @Cacheable(cacheNames = "users", unless = "#result == null")
  public Optional<User> find(long id) {
    return database.sql("SELECT id, name FROM users WHERE id = ?").param(id).query(User.class).optional();
  }
}
