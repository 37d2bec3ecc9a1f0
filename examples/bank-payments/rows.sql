insert into banks values ('north', 'NORTH RIVER BANK', '123456780'), ('south', 'SOUTH PLAINS BANK', '234567898');

insert into companies values (1, 'ACME TOOLS', '1123456789', '100200300'), (2, 'ACME FREIGHT', '1987654321', '100200400');

insert into payments (id, bank, company, method, is_debit, payee, routing, account, amount, memo, due) values
  (1, 'north', 1, 'ach', false, 'Birch & Sons', '111111118', '4400123', 1250.00, 'INV 2027-0012', '2027-01-04'),
  (2, 'south', 1, 'ach', false, 'Cedar Supply', '222222226', '81726354', 89.95, null, '2027-01-04'),
  (3, 'north', 2, 'ach', false, 'Delta Fuel', '333333334', '5550001', 18400.10, null, '2027-01-03'),
  (4, 'north', 1, 'ach', true, 'Elm Street Hardware', '111111118', '4400999', 310.40, null, '2027-01-04'),
  (5, 'north', 1, 'wire', false, 'Fjord Steel', '222222226', '700800900', 250000.00, 'PO 5531', '2027-01-04'),
  (6, 'south', 2, 'wire', false, 'Gale & Gust Marine', '333333334', '12001200', 73150.55, null, '2027-01-04'),
  (7, 'north', 2, 'wire', false, 'Harbor Leasing', '111111118', '99887766', 41000.00, 'Lease January', '2027-01-04'),
  (8, 'north', 1, 'ach', false, 'Ivy Office', '222222226', '3141592', 47.05, 'INV 88 AND 91', '2027-01-04'),
  (9, 'south', 2, 'ach', true, 'Juniper Farms', '111111118', '2718281', 5600.00, 'FREIGHT DEC', '2027-01-04'),
  (10, 'north', 1, 'wire', false, 'Kestrel Machines', '333333334', '16180339', 0.45, null, '2027-01-04'),
  (11, 'south', 1, 'ach', false, 'Larch Cleaning', '222222226', '1414213', 420.00, null, '2027-01-05');
