<?php
// Equivalent to WordPress's standard rewrite rules.
require __DIR__ . '/access_log.php';
$request_file = $_SERVER['DOCUMENT_ROOT'] . rawurldecode(explode('?', $_SERVER['REQUEST_URI'])[0]);
if (is_file($request_file) || is_file("$request_file/index.php")) return false;
$_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
unset($_SERVER['PATH_INFO']);
require $_SERVER['DOCUMENT_ROOT'] . '/index.php';
