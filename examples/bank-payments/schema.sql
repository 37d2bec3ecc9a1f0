create table banks (code text primary key, name varchar(23) not null, routing char(9) not null);

create table companies (
  id int primary key, name varchar(16) not null, tax_id char(10) not null, account varchar(17) not null
);

create table payments (
  id bigint primary key,
  bank text not null references banks,
  company int not null references companies,
  method text not null check (method in ('ach', 'wire')),
  is_debit boolean not null default false check (method = 'ach' or not is_debit),
  payee varchar(22) not null,
  routing char(9) not null,
  account varchar(17) not null,
  amount numeric(10, 2) not null check (amount > 0),
  memo varchar(80),
  due date not null,
  -- The instance of the job that has claimed it.
  claimed_by uuid,
  sent_at timestamptz
);
create index on payments (claimed_by);
