filters:
  users:
    scheme: id
    follow:
      databases: ["${DATABASE_URL}"]
      table: users
      column: id
