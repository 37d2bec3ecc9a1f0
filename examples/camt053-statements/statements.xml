<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02">
  <BkToCstmrStmt>
    <GrpHdr><MsgId>M-270104</MsgId><CreDtTm>2027-01-05T06:00:00</CreDtTm></GrpHdr>
    <Stmt>
      <Id>2027-001</Id>
      <CreDtTm>2027-01-05T06:00:00</CreDtTm>
      <Acct><Id><IBAN>DE02120300000000202051</IBAN></Id></Acct>
      <Bal>
        <Tp><CdOrPrtry><Cd>OPBD</Cd></CdOrPrtry></Tp>
        <Amt Ccy="EUR">100.00</Amt><CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>2027-01-04</Dt></Dt>
      </Bal>
      <Bal>
        <Tp><CdOrPrtry><Cd>CLBD</Cd></CdOrPrtry></Tp>
        <Amt Ccy="EUR">270.50</Amt><CdtDbtInd>DBIT</CdtDbtInd><Dt><Dt>2027-01-04</Dt></Dt>
      </Bal>
      <Ntry>
        <Amt Ccy="EUR">450.50</Amt><CdtDbtInd>DBIT</CdtDbtInd><Sts>BOOK</Sts>
        <BookgDt><Dt>2027-01-04</Dt></BookgDt><BkTxCd/>
      </Ntry>
      <Ntry>
        <Amt Ccy="EUR">80.00</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts>BOOK</Sts>
        <BookgDt><Dt>2027-01-04</Dt></BookgDt><BkTxCd/>
      </Ntry>
    </Stmt>
  </BkToCstmrStmt>
</Document>
