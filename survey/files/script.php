<?php
$fiber = new Fiber(function (): void { Fiber::suspend(preg_match_all('/\w+ing/', file_get_contents('text'))); });
echo $fiber->start(), ' ', hash_file('sha256', 'text'), ' ', count(json_decode(file_get_contents('data.json'))), "\n";
$fiber->resume();
