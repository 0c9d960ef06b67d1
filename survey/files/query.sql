create table numbers as
	with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000) select i, i * 7919 % 101 as j from n;
create index by_j on numbers(j);
select j, count(*), avg(i) from numbers group by j order by 3 desc limit 5;
