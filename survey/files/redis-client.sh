# shellcheck shell=sh
until redis-cli -s socket ping; do sleep 0.1; done
redis-cli -s socket <<'END'
zadd scores 1.5 a 2.5 b
zrange scores 0 -1 withscores
eval "return cjson.encode(redis.call('keys', '*'))" 0
shutdown save
END
