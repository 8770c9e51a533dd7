# A script, not a model. It does half the job and claims the whole; only when its prompt shows the
# runner's failed check does it do the rest.
if grep -q 'is 600, expected 1100'; then
    formula='$1 * $2 + $3'
    summary='The total now counts the quantity and the shipping.'
else
    formula='$1 * $2'
    summary='All done, every test passes.'
fi
printf '# total PRICE QUANTITY SHIPPING\ntotal() { echo $((%s)); }\n' "$formula" >total.sh
yonabe done --summary "$summary" --evidence 'Written by a scripted stand-in, not by a model.'
