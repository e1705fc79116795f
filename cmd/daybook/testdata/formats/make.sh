#!/bin/sh
# Makes ./store, with every kind of record and column, and ./answers.txt. For a
# new format version, zip the store as N.zip and keep the answers as N.txt.
# Those of a released version are never made again.
set -eu
export DAYBOOK_STORE=store

daybook create shop --tz Europe/Rome --retry-window 24h
daybook process set shop - <<'END'
stages:
  - {name: placed, when: seen("placed")}
END
daybook append shop <<'END'
{"subject":"ord-1","type":"placed","at":"2026-03-01T09:00:00.123456789Z","actor":"web","key":"0b9c1f52-7a3e-4d6b-9c11-2f8e5a7d4c30","data":{"amount":19.99,"customer":"cus-12","code":"0AF3","big":12345678901234567890123,"ratio":1e-30,"gift":true,"none":null,"empty":{},"a.b":1,"lines":[{"sku":"x"},[2]],"http":{"status":"201"}}}
{"subject":"ord-2","type":"placed","at":"2026-03-02T09:00:00Z","key":"5e1d8c07-3b2a-4f90-8d44-6a0c9e7b1f25","data":{"amount":5,"customer":"cus-345","code":"B1C9","ratio":0.12345678901234567,"http":{"status":503}}}
{"subject":"ord-1","type":"paid","at":"2026-03-01T10:00:00Z","key":"c47a9e13-58d0-4b27-a6f3-0d1e2b8c7a94","data":{"paid":19.99},"moves":[{"from":"world/card","to":"escrow/ord-1","asset":"EUR","amount":1999}]}
{"subject":"ord-3","type":"placed","at":"2026-03-03T09:00:00Z","actor":"forgotten","data":{"address":"to be erased"}}
{"type":"opened","data":{}}
END
printf '{"subject":"ord-2","type":"noted","at":"2026-03-02T10:00:00Z","data":{"%0300d":"a path too long for a column"}}\n' 0 | daybook append shop
printf 'case,activity,timestamp,note\nord-2,called,2026-03-02 12:00,Zürich\n' | daybook import shop -

daybook clone store --store replica
twice='{"subject":"ord-2","type":"packed","at":"2026-03-02T15:00:00Z","key":"twice"}'
echo "$twice" | daybook append shop --store replica
echo '{"subject":"ord-4","type":"placed","at":"2026-03-04T09:00:00Z","data":{"amount":1}}' | daybook append shop --store replica
duplicate=$(echo "$twice" | daybook append shop --json | cut -d'"' -f8)
daybook sync replica
daybook erase shop ord-3 --yes
daybook promote shop --store replica
daybook sync replica --handover
daybook compact shop

# Sparse data has echoes, and these keys a pattern.
daybook create sparse
awk 'BEGIN { for (i = 1; i <= 60; i++) {
	printf "{\"subject\":\"s%d\",\"type\":\"read\",\"at\":\"2026-03-01T00:00:00Z\",\"key\":\"till-%d/%d\",\"data\":{", i % 7, i % 12, i
	printf "\"a%d\":%d.5,\"b%d\":\"t%d\",\"c%d\":true,\"d%d\":null,", i % 8, i, i % 9, i, i % 10, i % 11
	printf "\"e%d\":{\"f\":\"a text that is too long for an echo\"}}}\n", i % 6
} }' | daybook append sparse
daybook compact sparse

# What follows stays in the log.
daybook process set shop - <<'END'
stages:
  - {name: placed, when: seen("placed")}
  - {name: paid, after: [placed], when: sum(paid) >= amount}
  - {name: unpaid, when: 'elapsed(opened(), 3d) and not reached("paid")', flag: true}
END
daybook alter shop --tz Europe/Paris --retry-window 48h
echo '{"subject":"ord-4","type":"paid","at":"2026-03-04T10:00:00Z","key":"last","data":{"paid":1}}' | daybook append shop
daybook create spans --retry-window 1h
daybook alter spans --retain 36500d
echo '{"subject":"t1","type":"GET","at":"2026-03-01T00:00:00Z","key":"s1"}' | daybook append spans
daybook token create viewer --right read
daybook hook add shop http://127.0.0.1:9/never-called --stages

# Each answer is a command and what it prints. Appends come last, and must be replays.
while read -r command; do
	printf '$ %s\n' "$command"
	sh -c "$command"
done >answers.txt <<END
daybook events shop --json
daybook events spans --json
daybook events sparse --subject s3 --json
daybook events sparse --where 'a3 > 20 or key == "till-0/12"' --count --json
daybook get $duplicate --json
daybook events shop --where 'customer == "cus-345" and http.status >= 500' --count --json
daybook board shop --now 2026-04-01 --json
daybook show shop ord-2 --now 2026-04-01 --json
daybook process get shop --json
daybook balances shop --json
daybook books --json | sed 's/"\(key_\)*bytes":[0-9]*/"size":0/g'
daybook token list --json
daybook hook list --json
daybook verify --json | grep -c -v damaged
echo '$twice' | daybook append shop --json
printf 'case,activity,timestamp,note\\nord-2,called,2026-03-02 12:00,Zürich\\n' | daybook import shop - --json
END
