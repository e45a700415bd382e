<?php
$spec = json_decode(file_get_contents(getcwd() . '/spec.json'), true);
$_SERVER['HTTP_HOST'] = $spec['host'];
require getcwd() . '/www/wp-load.php';
require ABSPATH . 'wp-admin/includes/admin.php';
wp_set_current_user(1);
kses_remove_filters();
foreach (get_posts(['post_type' => ['post', 'page'], 'post_status' => 'any']) as $sample) {
    wp_delete_post($sample->ID, true);
}

$image_ids = [];
foreach ($spec['images'] as $index => $name) {
    $file = wp_upload_dir()['path'] . "/$name";
    $canvas = imagecreatetruecolor(640, 400);
    imagefill($canvas, 0, 0, imagecolorallocate($canvas, 20 * $index, 140, 90));
    imagejpeg($canvas, $file);
    $image_ids[] = $id = wp_insert_attachment(['post_mime_type' => 'image/jpeg', 'post_title' => $name], $file);
    wp_update_attachment_metadata($id, wp_generate_attachment_metadata($id, $file));
}

$category_ids = ['.' => 0];
foreach ($spec['categories'] as $path) {
    $options = ['slug' => basename($path), 'parent' => $category_ids[dirname($path)]];
    $category_ids[$path] = wp_insert_term(ucfirst(basename($path)), 'category', $options)['term_id'];
}

$page_ids = ['.' => 0];
$menu = '';
foreach ($spec['pages'] as $page) {
    $page_ids[$page['path']] = wp_insert_post([
        'post_type' => 'page', 'post_status' => 'publish', 'post_title' => $page['title'],
        'post_name' => basename($page['path']), 'post_parent' => $page_ids[dirname($page['path'])],
        'post_content' => $page['content'], 'post_date' => '2021-01-01 09:00:00',
    ]);
    if ($page['in_menu']) {
        $link = ['label' => $page['title'], 'url' => home_url("/{$page['path']}/")];
        $menu .= '<!-- wp:navigation-link ' . json_encode($link, JSON_UNESCAPED_SLASHES) . ' /-->';
    }
}
wp_insert_post(['post_type' => 'wp_navigation', 'post_status' => 'publish', 'post_title' => 'Main', 'post_content' => $menu]);
update_option('show_on_front', 'page');
update_option('page_on_front', $page_ids['home']);
update_option('page_for_posts', $page_ids['blog']);

foreach ($spec['posts'] as $index => $post) {
    $id = wp_insert_post([
        'post_status' => 'publish', 'post_title' => $post['title'], 'post_name' => $post['old_slug'] ?? $post['slug'],
        'post_content' => $post['content'], 'post_date' => $post['date'], 'tags_input' => $post['tags'],
        'post_category' => [$category_ids[$post['category']]],
    ]);
    if (isset($post['old_slug'])) wp_update_post(['ID' => $id, 'post_name' => $post['slug']]);
    if ($index % 4 == 0) set_post_thumbnail($id, $image_ids[$index / 4 % count($image_ids)]);
    foreach ($post['comments'] as $comment) {
        wp_insert_comment([
            'comment_post_ID' => $id, 'comment_author' => 'Reader', 'comment_content' => $comment,
            'comment_date' => $post['date'], 'comment_approved' => 1,
        ]);
    }
}
flush_rewrite_rules(false);
[$application_password] = WP_Application_Passwords::create_new_application_password(1, ['name' => 'fixture']);
file_put_contents(getcwd() . '/application-password', $application_password);
