. ./total.sh
got=$(total 300 2 500)
[ "$got" = 1100 ] || { echo "FAIL: total 300 2 500 is $got, expected 1100"; exit 1; }
echo "ok: total 300 2 500 is 1100"
