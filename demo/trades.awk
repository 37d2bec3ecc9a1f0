# Prints `rows` made-up trades. Trade `empty` has no quantity, which the table refuses, and the
# price on line `typo` has the letter O for a zero.
BEGIN {
  print "ID,ISIN,Quantity,Price,Trade Date,Customer"
  for (id = 1; id <= rows; id++) {
    quantity = id == empty ? 0 : 1 + id * 7 % 900
    cents = id + 1 == typo ? "5O" : 10 + id % 90
    printf "%d,XS%010d,%d,%d.%s,%02d/01/2027,Customer %d\n", \
      id, id % 5000, quantity, 20 + id % 180, cents, 4 + id % 5, id % 997
  }
}
