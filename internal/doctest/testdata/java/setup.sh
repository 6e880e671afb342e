bloomgate build redis://localhost:6379/orders ids.txt --format redisson --java-type long --codec kryo5 --capacity 1000
