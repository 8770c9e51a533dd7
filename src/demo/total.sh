# total PRICE QUANTITY SHIPPING
total() { echo $(($1)); }
