<?xml version="1.0" encoding="UTF-8"?>
<Statements xmlns="urn:example:statements">
  <Statement>
    <Account><Id>ACC-001</Id></Account>
    <Entry><Booked>2027-01-02</Booked><Amount Ccy="EUR">1200.00</Amount><Note>Invoice 17 &amp; 18</Note></Entry>
    <Entry><Booked>2027-01-03</Booked><Amount Ccy="EUR">-29.90</Amount></Entry>
  </Statement>
  <Statement>
    <Account><Id>ACC-002</Id></Account>
    <Entry><Booked>2027-01-03</Booked><Amount Ccy="NOK">-99.00</Amount><Note><![CDATA[Fee <monthly>]]></Note></Entry>
  </Statement>
</Statements>
