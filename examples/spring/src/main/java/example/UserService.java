package example;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication
@EnableCaching
@RestController
public class UserService {
  private final UserFilter filter;
  private final Users users;

  UserService(UserFilter filter, Users users) {
    this.filter = filter;
    this.users = users;
  }

  @GetMapping("/users/{id}")
  ResponseEntity<Users.User> user(@PathVariable long id) {
    return filter.rulesOut(id) ? ResponseEntity.notFound().build() : ResponseEntity.of(users.find(id));
  }

  public static void main(String[] args) {
    SpringApplication.run(UserService.class, args);
  }
}
